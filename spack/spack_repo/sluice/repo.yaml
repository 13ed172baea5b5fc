repo:
  namespace: sluice
  api: v2.2
