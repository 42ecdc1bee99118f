"""Reports of a run. Each streams its episodes, and keeps only a bounded number of them."""
