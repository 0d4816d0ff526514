"""A folder of `measure` results that takes reviews."""

from cervikit.core.errors import CervikitError
from cervikit.core.runs.folder import locked
from cervikit.core.runs.records import Record
from cervikit.core.tables.rows import RowView, views
from cervikit.ultrasound.results.final_results import COMMAND, FinalResults
from cervikit.ultrasound.results.publish import publish_review
from cervikit.ultrasound.results.standard_files import FindSource
from cervikit.ultrasound.results.tables import measurement_rows
from cervikit.ultrasound.review.finding import NO_FINDING, Finding

__all__ = ["COMMAND", "ChangedElsewhere", "Results"]


class ChangedElsewhere(CervikitError):
    """The image's result is no longer the one that the reviewer was looking at."""

    def __init__(self) -> None:
        super().__init__("this image was reviewed or measured elsewhere in the meantime, so your change was not saved")


class Results(FinalResults):
    """A folder that `measure` wrote. A review is kept beside the automatic result, and reaches every output.

    Args:
        folder: The `out` of a run.

    Raises:
        CervikitError: If it is no such folder, or one of its records or reviews is damaged.
    """

    def rows(self) -> list[RowView]:
        """The rows of measurements.csv, with the reviews as they are now."""
        self.refresh()
        return views(measurement_rows(self))

    def save(
        self, record: Record, finding: Finding | None, *, revision: str | None = None, source: FindSource | None = None
    ) -> list[str]:
        """Store a review, and bring the tables, report, pictures and exports up to date.

        None, or a finding with neither correction nor verdict, goes back to the automatic result. `revision` is that
        of the result which the reviewer saw; by default, the one that this object last read. `source` finds an
        image's file, for DICOM output.

        Returns a line for each output that could not be updated. The review is safe all the same.
        Raises ChangedElsewhere if saving would overwrite what someone else did.
        """
        seen = revision or self.revision(record)
        with locked(self.folder):
            self.refresh()
            if record.key not in self.records or self.revision(record) != seen:
                raise ChangedElsewhere
            self.reviews.save(record, finding or NO_FINDING, self.copies(record))
            self.refresh()
            return publish_review(self, source)
