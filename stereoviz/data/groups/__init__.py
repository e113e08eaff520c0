"""Groups of people: what they are called, finding them in a text, and swapping them."""
