"""Which facts can hold together, and what kind each is. Predicates are given as `predicate_key` writes them."""

import re
from decimal import Decimal
from functools import lru_cache

from lorelog_schemas.api.knowledge import FactKind
from lorelog_schemas.knowledge.names import predicate_key
from lorelog_schemas.knowledge.settings import KnowledgeSettings

# A predicate, its synonyms and its opposites are all brought to one form, which the lists below are written in.
_FORMS = [
    (re.compile(pattern), form)
    for pattern, form in (
        (
            r"^(is|are)( not| no longer)?( an?| the)? |^(do(es)? ?n[o']t|no longer|not|never) |^(不再|不|没)(?![能得])",
            "",
        ),
        (r"^(needs?|requires?)\b", "needs"),
        (r"^(can ?not|can't|may not|may)\b", "can"),
        (r"^(allows?|forbids?|permits?|prohibits?)\b", "allows"),
        (r"^((dis)?likes?|loves?|enjoys?|hates?)\b", "likes"),
        (r"^(depends?|rel(y|ies)) (up)?on$", "depends on"),
        (r"^(无需|需要?|必须|须|要求)(?![求人方])", "需要"),
        (r"^(可以|不能|不得|允许|禁止|[有无]权(?!限))", "可以"),
        (r"^(喜欢|喜爱|讨厌|爱(?=[吃喝看用]))", "喜欢"),
        (r"^依赖于$", "依赖"),
    )
]
_DEMAND = r"(needs|must)\b.*|需要.*"
_PERMISSION = r"(can|allows|allowed|forbidden|permissions?)\b.*|可以.*|权限"
_TIE = (
    r"depends on|blocks?|blocked by|relate[ds] to|works? (with|on)|(collaborates?|friends?) with|responsible for"
    r"|(member|friend|colleague|parent|owner|supplier|customer) of|in charge of|(participates?|involved) in"
    r"|has|have|includes?|contains?|owns?|manages?|knows?|uses?|attends?|supplies|supports?|approves?|handles?"
    r"|(has )?(members?|friends?|colleagues?|child(ren)?|dependency|dependencies|requirements?)"
    r"|依赖|取决于|阻塞|关联|相关|包含|包括|拥有|有|管理|负责|认识|使用|参与|参加|合作|供应|支持|成员|同事|朋友|下属|孩子"
)
_TRAIT = (
    r"likes\b.*|avoids?|speaks?|eats?|drinks?|plays?|visited|allergic to|interested in|good at"
    r"|(has )?(skills?|tags?|hobby|hobbies|interests?|allergy|allergies|pets?)"
    r"|喜欢.*|吃|喝|擅长|会说?|去过|过敏[于原源]?|忌口|标签|爱好|兴趣|技能"
)
_BOUND = (
    r".*\b(deadline|due|format|limit|within|before|up to|max|maximum|min|minimum)\b.*"
    r"|.*(截止|期限|时限|格式|上限|下限|限额|最多|最少).*"
)

_DEMANDS = re.compile(_DEMAND)
_BOUNDS = re.compile(_BOUND)
_RULES = re.compile(f"{_DEMAND}|{_PERMISSION}")
_MANY = re.compile(f"{_DEMAND}|{_PERMISSION}|{_TIE}|{_TRAIT}")
_CONSTRAINT = re.compile(f"{_DEMAND}|{_PERMISSION}|{_BOUND}|means?|意味着|是指|表示")
_RELATION = re.compile(
    rf"{_TIE}|.* (to|of|by|at|in|for)|(has )?priority.*|manager|owner|assignee|属于|隶属于?|.*优先.*|汇报给|上级|负责人"
)
_NUMBER = r"\b(\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten)"
_HAN_NUMBER = r"((?<!\d)\d{1,3} ?|[一二两三四五六七八九十半]{1,3})"
_TIME = re.compile(
    rf"{_NUMBER} (business |working )?(minute|hour|day|week|month)s?\b|\b(mon|tues|wednes|thurs|fri|satur|sun)day\b"
    rf"|{_HAN_NUMBER}个?(分钟|小时|工作日|天|周|月)|(周|星期)[一二三四五六日]"
)
_QUANTITY = re.compile(
    rf"^(at least |at most |exactly )?{_NUMBER} (?=\D)|(至少|最多)?(?<![第\d]){_HAN_NUMBER}[个张份位名次项]"
)
_LONGEST_SLOT = 512


@lru_cache(4096)
def affirmed(predicate: str) -> str:
    """One form for likes and dislikes, or for can and cannot, so that the later statement retires the earlier."""
    for pattern, form in _FORMS:
        predicate = pattern.sub(form, predicate)
    return predicate


def is_many_valued(predicate: str, thing: object, rules: KnowledgeSettings) -> bool:
    if predicate in map(predicate_key, rules.single_valued_predicates):
        return False
    if predicate in map(predicate_key, rules.many_valued_predicates):
        return True
    form = affirmed(predicate)
    if isinstance(thing, bool) or (isinstance(thing, int | float | Decimal) and _RULES.fullmatch(form)):
        return False
    return bool(_MANY.fullmatch(form)) and not _BOUNDS.fullmatch(form)


def slot(predicate: str, thing: str) -> str:
    """Objects of a many-valued predicate compete only within a slot: to need five scans is not to need three."""
    if len(thing) > _LONGEST_SLOT or not _DEMANDS.fullmatch(affirmed(predicate)):
        return thing
    return _QUANTITY.sub("", _TIME.sub("\0", thing)).strip().removesuffix("s")


def kind_of(predicate: str) -> FactKind:
    form = affirmed(predicate)
    if _CONSTRAINT.fullmatch(form):
        return "constraint"
    return "relation" if _RELATION.fullmatch(form) else "attribute"
