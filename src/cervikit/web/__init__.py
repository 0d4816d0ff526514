"""The local review page and its HTTP API: parse, call the library, show."""
