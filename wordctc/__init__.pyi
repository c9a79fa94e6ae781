# The public names. `__init__.py` reads this file too.

from .embeddings.embedder import Embedder as Embedder
from .embeddings.embedder import load_embedder as load_embedder
from .encoders.plugins import OwnEncoder as OwnEncoder
from .errors import InputError as InputError
from .grounding.model import KeywordModel as KeywordModel
from .model.word_ctc import WordCTC as WordCTC
from .recognition.hotwords import Hotwords as Hotwords
from .recognition.loading import load as load
from .recognition.recognizer import Recognizer as Recognizer
from .recognition.streaming import Session as Session
from .recognition.streaming import Update as Update
from .recognizers.word_head.ctcdecode import CTCBeamDecoder as CTCBeamDecoder
from .recognizers.word_head.ngram import NgramModel as NgramModel
from .search.discovery import Cluster as Cluster
from .search.index import Index as Index
from .search.index import build_index as build_index
from .search.spans import Hit as Hit
from .text.transcript import Edit as Edit
from .text.transcript import Transcript as Transcript
from .text.transcript import Word as Word
from .training.tasks.registry import train as train
from .vocabulary.compiled import AddReport as AddReport
from .vocabulary.compiled import CompiledWords as CompiledWords
from .writing.subtitles import to_srt as to_srt
from .writing.subtitles import to_vtt as to_vtt
from .writing.writers import Result as Result

__version__: str
