"""The offline judge: cues and a small trained model. It needs no key, no download and no network."""

from extractor.judges.offline.judge import OfflineJudge as OfflineJudge
