"""The routes by which recorded talks are listed, exported, corrected and deleted."""
