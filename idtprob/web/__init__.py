"""An interview in a browser. Only ``idtprob elicit --web`` and ``idtprob.serve`` import this."""
