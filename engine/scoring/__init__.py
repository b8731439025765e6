"""Did a pruning work? Three criteria from sensors, a verdict, a running score and a learned outlook."""
