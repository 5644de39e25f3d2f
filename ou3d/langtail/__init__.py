"""LangTail: classes discovered with no word list."""
