"""The web page. It is static, and reaches trees and tables only through the public API."""
