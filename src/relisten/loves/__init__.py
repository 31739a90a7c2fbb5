"""Loved against played: the analyses of Jawaheer, Szomszor and Kostkova (RecSys 2010)."""
