chart: .
samples:
  except: ["*"]
