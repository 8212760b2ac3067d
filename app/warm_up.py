"""Compile all that a job or a query needs now, so that the first does not: `python -m app.warm_up`."""

from app.formats.window import screen_windows
from models.warm_up import warm_up

if __name__ == "__main__":
    warm_up()
    screen_windows()
