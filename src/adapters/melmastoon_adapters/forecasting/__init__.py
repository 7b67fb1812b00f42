"""The tabular demand forecast: simple forecasts as the columns of a table, weighed by the hotel's own past."""
