"""The `paper` recipe: the method of Li, Lei and Zhang, Sensors 20(6):1691, 2020."""
