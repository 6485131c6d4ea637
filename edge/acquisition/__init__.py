"""All sources together: the thread that reads them, and the main loop's view of them."""
