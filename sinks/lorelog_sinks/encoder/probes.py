"""Texts on which an export must agree with its original. Their lengths differ, so that padding is checked too."""

PROBES = (
    "Yes",
    "好的，谢谢",
    "Approved the purchase of two switches for the server room.",
    "批准了机房交换机的采购，金额十二万八千元。",
    "Which supplier did I choose for the laptops last spring?",
    "上个季度我驳回了哪些差旅报销？",
    "approval PO-2026-001 approved 128000 CNY",
    "She prefers a short summary on Monday mornings, and never wants calls after six.",
    "他习惯先看合同的付款条款，再让法务确认违约责任，最后才签字。",
    "We drove to the coast on Saturday. It rained all day, but the children loved the aquarium!",
    "请把 Q3 的 budget review 改到下周三下午，并通知财务部的同事。",
    "My card was charged twice for the same hotel booking, and I would like one of the payments refunded.",
    "I'm allergic to peanuts.",
    "最近睡得不太好，想找一些适合晚上做的放松运动。",
    "The loan application is still waiting for a proof of income and the valuation of the flat.",
    "The committee met again to compare the offers, and asked each bidder about delivery and support. " * 12,
)
