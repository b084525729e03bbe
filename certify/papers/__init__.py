"""The claims of Li–Risteski (2016) and of the Wainwright–Jordan slides, and the tools that check them."""
