from .comparison import compare_report as compare_report
from .files import check_writable as check_writable
from .fits import fit_report as fit_report
from .page import Chart as Chart
from .page import Section as Section
from .page import Table as Table
from .page import write_report as write_report
