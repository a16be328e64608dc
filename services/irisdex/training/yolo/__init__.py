"""The detector of the `yolo-lbp` recipe, written from the descriptions of its blocks."""
