"""A table of payments or logins, as the inputs of `anomaly.detect`."""

from collections import defaultdict
from collections.abc import Sequence

from melmastoon_adapters.tables import Column, Row
from melmastoon_core.capabilities.anomaly_detect.features import seconds_of
from melmastoon_core.json_values import JsonObject

# These have the names of an event's fields.
_EVENT = [
    Column("at", "moment", aliases=["timestamp", "date time", "created at", "time"], required=False),
    Column("amount", "number", required=False),
    Column("currency", required=False),
    Column("failed", "flag", aliases=["declined"], required=False),
    Column("latitude", "number", aliases=["lat"], required=False),
    Column("longitude", "number", aliases=["lon", "lng"], required=False),
    Column("country", required=False),
    Column("device", aliases=["device id"], required=False),
]
COLUMNS = [
    *_EVENT,
    Column("id", aliases=["event id", "payment id", "transaction id", "reference"], required=False),
    Column(
        "account", aliases=["account id", "user", "user id", "username", "card", "customer", "guest"], required=False
    ),
]
LABEL = Column("anomalous", "flag", aliases=["fraud", "is fraud", "label", "class", "chargeback"])
_RECENT_EVENTS = 100


def inputs_of(rows: Sequence[Row], kind: str, ignored: Sequence[str]) -> list[JsonObject]:
    """A row with a time is an event, whose recent events are its account's earlier rows. Other columns are features."""
    described = {column.name for column in (*COLUMNS, LABEL)}.union(ignored)
    inputs: list[JsonObject] = []
    accounts: defaultdict[str, list[JsonObject]] = defaultdict(list)
    for row in rows:
        each: JsonObject = {"kind": kind, "features": {name: row[name] for name in row if name not in described}}
        if "at" in row:
            each["event"] = _event(row)
            accounts[row["account"].casefold()].append(each)
        elif "account" in row and any(name in row for name in ("latitude", "failed", "country", "device")):
            raise row.fault("an event needs its date and time, in a column headed timestamp.")
        elif "amount" in row:
            each["features"]["amount"] = row["amount"]
        inputs.append(each)
    for account in accounts.values():
        account.sort(key=lambda each: seconds_of(each["event"]))
        events = [each["event"] for each in account]
        for index, each in enumerate(account):
            each["recent"] = events[max(index - _RECENT_EVENTS, 0) : index]
    return inputs


def _event(row: Row) -> JsonObject:
    if "account" not in row:
        raise row.fault("an event needs its account, in a column headed account, user or card.")
    if ("latitude" in row) != ("longitude" in row):
        raise row.fault("a place needs both latitude and longitude.")
    event = {column.name: row[column.name] for column in _EVENT if column.name in row}
    return event | {"currency": row["currency"].upper()} if "currency" in row else event
