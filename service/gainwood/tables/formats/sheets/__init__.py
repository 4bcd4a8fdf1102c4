"""Workbooks. calamine reads them all, once the module of the format has measured the file."""
