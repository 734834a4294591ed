"""The populations that Laidlaw and Russell (2021) build to prove their lower bounds."""
