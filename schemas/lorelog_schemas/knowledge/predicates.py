"""Which facts can hold together, and what kind each is. Predicates are given as `predicate_key` writes them."""

import re

from lorelog_schemas.api.knowledge import FactKind
from lorelog_schemas.knowledge.names import predicate_key
from lorelog_schemas.knowledge.settings import KnowledgeSettings

_DEMAND = r"(needs?|requires?|must)\b.*|需要.*|必须.*|要求|须|需"
_PERMISSION = (
    r"(can|cannot|may|allows?|allowed|forbids?|forbidden|permits?|permissions?)\b.*|可以.*|允许|禁止|不得.*|不能.*|权限"
)
_TIE = (
    r"(depends?|relies) on|(blocks?|blocked by|related to|relates to|member of|works? (with|on)|responsible for)"
    r"|has|have|includes?|contains?|owns?|manages?|knows?|uses?|attends?|supplies|supports?|approves?|handles?"
    r"|依赖于?|阻塞|关联|相关|包含|包括|拥有|有|管理|负责|认识|使用|参与|参加|合作|供应|支持|成员"
)
_TRAIT = (
    r"likes?|loves?|dislikes?|avoids?|speaks?|allergic to|interested in|skills?|tags?"
    r"|不?喜欢|讨厌|不吃|擅长|会|过敏|标签"
)

_DEMANDS = re.compile(_DEMAND)
_MANY = re.compile(f"{_DEMAND}|{_PERMISSION}|{_TIE}|{_TRAIT}")
_CONSTRAINT = re.compile(
    rf"{_DEMAND}|{_PERMISSION}|means?|.*\b(deadline|due|format|limit|within|before|max|maximum|min|minimum)\b.*"
    r"|意味着|是指|表示|.*(截止|期限|时限|格式|上限|下限|限额).*"
)
_RELATION = re.compile(
    rf"{_TIE}|.* (to|of|by|at|in|for)|priority.*|manager|owner|assignee|属于|隶属于?|.*优先.*|汇报给|上级|负责人"
)
_QUANTITY = re.compile(
    r"^((\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten) (?=\D)"
    r"|(\d{1,3} ?|[一二两三四五六七八九十]{1,3})[个张份位名次项])"
)


def is_many_valued(predicate: str, rules: KnowledgeSettings) -> bool:
    if predicate in map(predicate_key, rules.single_valued_predicates):
        return False
    return predicate in map(predicate_key, rules.many_valued_predicates) or bool(_MANY.fullmatch(predicate))


def slot(predicate: str, thing: str) -> str:
    """Objects of a many-valued predicate compete only within a slot: to need five scans is not to need three."""
    return _QUANTITY.sub("", thing).strip().removesuffix("s") if _DEMANDS.fullmatch(predicate) else thing


def kind_of(predicate: str) -> FactKind:
    if _CONSTRAINT.fullmatch(predicate):
        return "constraint"
    return "relation" if _RELATION.fullmatch(predicate) else "attribute"
