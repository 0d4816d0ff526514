"""A run over many inputs: finding them, the one resumable loop, its workers, records and folder."""
