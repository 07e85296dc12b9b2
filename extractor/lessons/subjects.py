"""What a complaint is about, once the words that every complaint has are taken out."""

from functools import cache

from extractor.wording.words import terms

_OF_ANY_COMPLAINT = """
absolutely actually agent already always apologies apologize asked bad before better broken call catch caught change
check completely correct didn't earlier error even exactly fail fair fault fix forgot going good happen incorrect
indeed instead issue keep know last like look make mean meant miss mistake need never next nothing once point problem
rather really redacted remember right said same see seem something sorry sure tell thank thing think thought time told
try understand use used user using want way well without work wrong yeah yet
abermals du entschuldigung falsch fehler habe hast ich nicht recht wieder der die das und ist
el la los de que tienes razón error perdón otra vez mal no es
le les des tu as raison erreur désolé encore pas je ai est faux
você tem razão erro desculpe novo errado não
ты вы прав права правы ошибка извини снова опять не это я
"""
_UNSPACED = (
    "你说得对 我的错 不对 错了 抱歉 对不起 又错 是我",
    "おっしゃる通りです すみません 申し訳ありません 間違えました 違います",
)


@cache
def _generic() -> frozenset[str]:
    return frozenset(terms(" ".join([_OF_ANY_COMPLAINT, *_UNSPACED])))


def subject_of(*texts: str) -> list[str]:
    found = (term for text in texts for term in terms(text))
    return list(
        dict.fromkeys(term for term in found if term not in _generic() and not term.isdigit() and len(term) > 1)
    )
