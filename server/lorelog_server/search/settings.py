"""The settings of search."""

from lorelog_schemas.settings import Count, Section


class SearchSettings(Section, frozen=True, kw_only=True):
    search_cache_megabytes: Count = 256
    search_unembedded: Count = 256  # how many of a person's memories that await the batch a search embeds itself
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
