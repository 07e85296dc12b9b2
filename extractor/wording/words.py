"""Cuts text into sentences and terms, for everything that compares what was said. A term is a word's stem."""

import re
import unicodedata
from functools import lru_cache

# Words of grammar, of politeness and of any complaint or instruction, in the languages that have cues.
_COMMON = """
a about after again against ago all already also always am an and another any anything are aren around as at away back
be because been before being both but by can cannot could couldn d did didn do does doesn doing don done dont each else
even ever every everything for from had hadn has hasn have haven he her here him his how however i if in instead into
is isn it its just let lets ll m many may maybe me might more much must my never next no not nothing now of off on once
one only or other our out over own per rather re s shall she should shouldn since so some something still such t than
that the their them then there these they this those though through to too until up us ve very via was wasn we well
were weren what when whenever where whether which while who why will with within without won would wouldn yet you your
absolutely accidentally actually agent ah apologies apologize assistant bad came catch caught come completely correct
correction dude ensure exactly fair fault fine forget forgot gave get gets getting give go going gone good got great
happen happened hey hmm incorrect indeed keep kept kindly know like look looking looks made make makes making mean meant
mistake need needed needs nope oh ok okay oops please pls properly put really redacted remember right said same say see
seem seems sorry supposed sure take tell thank thanks thing things think thought told took totally try understand
understood use used user uses using want wanted way went wrong yeah yep yes
aber auch auf bitte das dass dem den der des die dir doch du ein eine einen entschuldigung es falsch fehler für gesagt
habe hast hatte ich immer ist jetzt leid mein mit nein nicht noch recht sie stimmt tut und vergessen von war warum
wieder zu al bien con de del dije disculpa el en eso está esto la las lo los mal mi olvidaste olvidé otra para perdón
pero por que qué razón se siempre siento sigue sin su te tienes tu un una vez y ya au avais avec avez ça ce dans désolé
dit encore erreur est et faux il j je l le les ma mais mon ne non oublié pas pour pourquoi qui raison sur toujours une
vous ainda ao com da desculpa desculpe disse em errado erro esqueceu esqueci eu foi isso já mas meu minha na não razão
sempre tem um uma você был бы в вы все всегда всё да ещё же забыл забыли и из извини извините к как меня мне моя на не
неверно неправильно нет но опять ошибка по почему прав права правы простите с снова так то ты что это я
funktioniert funciona fonctionne marche работает
不对 不對 错了 錯了 还是 還是 不行 抱歉 对不起 對不起 你说得对 你說得對 我的错 我的錯 你忘了 我忘了 问题 問題 为什么
為什麼 没有 沒有 这个 這個 違います 申し訳ありません すみません 間違いでした 間違えました おっしゃる通りです ご指摘
まだ 直ってない していました しました ください ですか ています
"""
COMMON_WORDS = frozenset(_COMMON.split())

_LONGEST_WORD = 40
_SENTENCE_END = re.compile(r"(?<=[.!?…])\s+|(?<=[。！？])|\n+")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_COMMON_UNSPACED = re.compile("|".join(re.findall(rf"[{_UNSPACED}]+", _COMMON)))
_WORD = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ating|ated|ates?|ing|ies|ied|ed|es|ly|e|y)$|(?<=\w[^\Ws])s$")


def sentences(text: str) -> list[str]:
    """Cut text at the end of each sentence and of each line."""
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def terms(text: str) -> list[str]:
    """Return the stems of the words that carry meaning. Chinese and Japanese give pairs of characters."""
    if text.isascii():  # Most text is, and this way is twice as fast.
        words = _ASCII_WORD.findall(text.lower())
        return [_stem(word) for word in words if word not in COMMON_WORDS and len(word) <= _LONGEST_WORD]
    text = _COMMON_UNSPACED.sub(" ", unicodedata.normalize("NFKC", text))
    found: list[str] = []
    for match in _WORD.finditer(text.casefold()):
        word = match[0]
        if match["unspaced"]:
            found += [word[at : at + 2] for at in range(max(1, len(word) - 1))]
        elif word not in COMMON_WORDS and len(word) <= _LONGEST_WORD:
            found.append(_stem(word))
    return found


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    """Drop an English ending, and a letter that it doubled, so that "stopped" and "stops" are both "stop"."""
    stem = _ENDING.sub("", word)
    if len(stem) > 3 and stem[-1] == stem[-2] and not stem.isdigit():
        return stem[:-1]
    return stem
