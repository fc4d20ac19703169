"""Each module turns part of a study's contents into sections of text, tables and figures."""
