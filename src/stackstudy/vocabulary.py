"""Words that hint at what a column or a label means, in the languages that clinical exports most often come in.

A word is a weak sign. It raises a doubt, or counts together with evidence in the values.
"""

import re
import unicodedata
from functools import cached_property

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+|\d+")


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def words_of(name: str) -> list[str]:
    """`PatientID` and `patient_id` both give `patient`, `id`."""
    return _WORD.findall(_CAMEL_HUMP.sub(" ", _without_accents(name)).casefold())


class Terms:
    """`whole` words, and `parts` that count anywhere in a word, for compounds and for scripts without spaces."""

    def __init__(self, whole: str, parts: str = "") -> None:
        self._whole, self._parts = frozenset(words_of(whole)), words_of(parts)

    @cached_property
    def _part(self) -> re.Pattern[str]:
        return re.compile("|".join(self._parts) or "(?!)")

    def __contains__(self, word: str) -> bool:
        return word in self._whole or bool(self._part.search(word))

    def among(self, words: list[str]) -> bool:
        return not self._whole.isdisjoint(words) or bool(self._part.search(" ".join(words)))


TIME = Terms(
    "time times day days week weeks wks month months mos year years yrs hours hrs duration period los stay tte "
    "tiempo dias semanas meses anos duracion estancia temps jours semaines mois annees duree delai sejour "
    "tage tagen wochen monate monaten jahre jahren tempo giorni settimane mesi anni durata duracao degenza "
    "tijd dagen weken maanden jaren duur tid dagar dage dager manader maneder czas dni miesiace miesiecy "
    "sure suresi gun aika paivat время дни дней месяцы месяцев срок",
    "zeit dauer tijd 时间 時間 天数 日数 月数 期間 기간",
)
FOLLOW_UP = Terms(
    "suivi survie recul sobrevida takip seuranta",
    "followup seguimiento seguimento supervivencia sobrevivencia sopravvivenza nachbeobacht beobachtungs uberleben "
    "ueberleben overleving opvolg uppfoljning opfølgning oppfølging overlevnad overlevelse obserwacj przezyci sagkalim "
    "наблюдени выживаем 随访 生存时间 生存期 追跡 観察期間 추적",
)
TIME_ITSELF = Terms("tiempo temps zeit tijd tid czas время 时间 時間")
UNTIL = Terms("hasta bis zum zur jusqu jusquau fino alla ate tot till til до")
# The end points of cancer studies, each of which comes as a status and a time.
END_POINTS = Terms("os pfs dfs rfs efs dss pfi dfi dmfs mfs css bcss ttp")
DEATH = Terms(
    "dead death deaths died deceased expired fatal dod exitus exitu muerto muerta muerte mort morte morto "
    "morta deces decede decedee dcd obito tod dood overleden dod død avliden zgon olum kuollut умер умерла",
    "mortal fallec falec deces decedut verstorb gestorb sterbe todes overlijd zmar смерт летальн 死 사망",
)
RELAPSE = Terms(
    "recur event events evento evenement ereignis failure failed rechute recaida nawrot",
    "relaps recurr recidiv rezidiv progress progresi readmi reingres рецидив 复发 再発 재발",
)
# Labels of the class that has the event, and of the class that has not.
PRESENT = Terms(
    "yes true tot ex die dies si sim oui ja tak da evet kylla да 是 有 はい 예 "
    "pos present presente case cases caso casos cas fall "
    "sick ill disease diseased affected abnormal cancer tumor tumour enfermo enferma malade krank malato doente ziek "
    "chory infected adverse poor bad unfavourable unfavorable",
    "positi pozyty malign bosartig patholog patolog положительн злокачеств 阳性 陽性 恶性 悪性 病例 양성",
)
ABSENT = Terms(
    "no false nao non nein nee nej nei nie hayir ei нет 否 无 無 いいえ 아니오 neg none absent ausente control "
    "controls controle controles controllo kontrolle temoin healthy normal well sano sana sain saudavel gesund gezond "
    "zdrowy alive living live lives survived survivor survivors survival survive censored censor censure censurado "
    "zensiert vivo viva vivant vivante lebend lebt levend levande zyje sag elossa жив жива discharged recovered cured "
    "remission good favourable favorable",
    "negati negaty benign gutartig uberleb sobreviv supervivi sopravviss отрицательн доброкачеств выжил контрол "
    "阴性 陰性 良性 存活 生存 对照 健康 생존 음성",
)
NEGATION = Terms("no not non without never free sin sans pas ohne kein keine nicht senza sem nao geen niet bez не без")
NEGATING_PREFIXES = ("no", "not", "non", "un", "without", "nicht", "не", "未", "无", "非")
NOT_AVAILABLE = re.compile(
    "(data)?not(available|applicable|reported|known|recorded|evaluated|evaluable|assessed|done|stated|specified"
    "|collected|documented)|un(available|known|recorded|specified|reported|k)|missing(data|value)?|nodata|pending"
    "|noinformation|dontknow|refused|tbd|desconocid[oa]|desconhecid[oa]|ignorado|sindatos?|semdados|noconsta"
    "|n(o|on|ao)disponi(ble|bile|vel)|inconnue?|nonrenseignee?|manquante?|unbekannt|keineangaben?|fehlend"
    "|nichtbekannt|sconosciut[oa]|nonnoto|mancante|onbekend|okand|ukendt|ukjent|nieznany|brakdanych|bilinmiyor"
    "|неизвестно|нетданных|未知|不详|不明|미상"
)

AGE = Terms(
    "age aged edad alter eta idade leeftijd alder wiek yas ika возраст dob", "birth geburt nacim naiss 年龄 年齢"
)
SEX = Terms(
    "sex gender male female sexo genero sexe sesso geslacht kon kjønn płeć cinsiyet пол", "geschlecht 性别 性別"
)
# A name with one of these describes the past, a forecast or a rate, however much it sounds like an outcome.
KNOWN_BEFORE = Terms(
    "baseline base bl initial prior previous prev pre past history hx family familial former risk score predicted "
    "expected per percent percentage pct rate ratio basal previo previa antecedentes antecedent riesgo risque risiko",
    "anamnes preop",
)
