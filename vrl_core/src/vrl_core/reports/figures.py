def figures(report):
    return []
