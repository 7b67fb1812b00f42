from dependency_injector.providers import Singleton

from melmastoon.wiring.inference import Inference as I
from melmastoon_adapters.keys import KeyedDigests
from melmastoon_adapters.sql.staff import SqlStaff
from melmastoon_core.inference.activity import ReportActivity
from melmastoon_core.staff.manage_staff import ManageStaff
from melmastoon_core.staff.sign_in import SignIn


class Console(I):
    staff = Singleton(SqlStaff, I.database, I.clock)
    sign_in = Singleton(SignIn, staff, Singleton(KeyedDigests, I.secret, "console"), I.clock)
    manage_staff = Singleton(ManageStaff, staff, sign_in)
    report_activity = Singleton(ReportActivity, I.usage_log, I.catalog, I.breakers, I.clock)
