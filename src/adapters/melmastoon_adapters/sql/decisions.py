import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql.catalog_changes import SqlCatalogChanges
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.outcomes import SqlOutcomes
from melmastoon_adapters.sql.queries import Queries
from melmastoon_adapters.sql.reviews import SqlReviews
from melmastoon_core.reviews.ports import REVIEWS, Settlement

SQL = Queries(__file__)


@attrs.frozen
class SqlDecisions:
    database: Database
    changes: SqlChanges
    reviews: SqlReviews
    outcomes: SqlOutcomes
    catalog: SqlCatalogChanges

    async def commit(self, settlement: Settlement) -> bool:
        review = settlement.review
        async with self.database.transaction() as transaction:
            self.changes.bump(transaction, REVIEWS)
            if not await self.reviews.close(transaction, review):
                return False
            if settlement.change is not None:
                await self.catalog.apply(transaction, settlement.change)
            if settlement.provenance is not None:
                self.outcomes.settle(transaction, settlement.provenance, settlement.output)
                citations = codec.dump(settlement.citations) if settlement.citations else None
                transaction.add(SQL.cite, tenant=review.tenant_id, id=review.subject_id, citations=citations)
        return True
