"""One typed sentence with two alternatives, and the heads that decide between them."""
