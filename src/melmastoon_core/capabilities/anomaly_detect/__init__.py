"""Scores how suspicious a payment, a login or another event is."""
