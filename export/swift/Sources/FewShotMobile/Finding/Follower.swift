/// Finds things in one stream of frames, for much less work than a `find` in each. `Recognizer.follow` makes one.
///
/// It seeks what was taught when it was made, under the names of that time. Each stream needs its own.
public final class Follower: @unchecked Sendable {
    private let recognizer: Recognizer
    // These two are only used on the recogniser's queue, which makes the class sendable.
    private let search: NamedSearch
    private var tracker: Tracker?

    init(_ search: NamedSearch, on recognizer: Recognizer) {
        self.search = search
        self.recognizer = recognizer
    }

    /// What is in the next frame, best first. A call that throws, or whose task is cancelled, changes nothing.
    ///
    /// The first frame, and one of a new size, is searched in full as by `Recognizer.find`. After that a match is
    /// the median of three frames', so it takes two to announce a thing and two to drop it.
    public func see(_ frame: Photo) async throws -> [Found] { try await see(frame, on: recognizer) }

    private func see(_ frame: Photo, on _: isolated Recognizer) throws -> [Found] {
        let photo = NamedSearch.frame(frame)
        var next: Tracker
        if let tracker, tracker.frame == photo.frame {
            next = tracker
            try next.advance(to: photo)
        } else {
            next = try Tracker(finder: search.finder, first: photo)
        }
        tracker = next
        return search.announced(next.hits, in: next.frame)
    }
}
