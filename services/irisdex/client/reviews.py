from irisdex.client.connection import Connection
from irisdex.core.records import Page
from irisdex.core.reviews import Review, ReviewState


class RestReviews:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call

    def page(self, gallery: str, state: ReviewState, after: int, limit: int) -> Page[Review]:
        params = {"state": state, "after": after, "limit": limit}
        return self._call(Page[Review], "GET", "galleries", gallery, "reviews", params=params)

    def merge(self, gallery: str, review: int, keep: str) -> Review:
        return self._call(Review, "POST", "galleries", gallery, "reviews", str(review), "merge", json={"keep": keep})

    def separate(self, gallery: str, review: int) -> Review:
        return self._call(Review, "POST", "galleries", gallery, "reviews", str(review), "separate")

    def undo(self, gallery: str, review: int) -> Review:
        return self._call(Review, "POST", "galleries", gallery, "reviews", str(review), "undo")
