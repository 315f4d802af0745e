"""One server in several processes, since one interpreter keeps only about four cores busy."""
