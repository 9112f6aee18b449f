/// One photo's answer for each object.
public struct Answer: Sendable {
    public var scores: [Float]
    public var match: [Float]
    /// [objects, 4]: x, y, width and height as shares of the photo. Empty under a head that gives no box.
    public var boxes: [Float]
    /// The share of each match that photos of "none of these" have left. Empty under a head that does not say.
    public var kept: [Float]

    public init(scores: [Float], match: [Float], boxes: [Float] = [], kept: [Float] = []) {
        self.scores = scores
        self.match = match
        self.boxes = boxes
        self.kept = kept
    }
}

/// Turns the classifier's outputs into answers (docs/specifications/heads.md). It holds nothing of any task.
public protocol Head {
    /// Answers a photo from the classifier's outputs for it.
    typealias Scorer = ([String: Tensor]) throws -> Answer

    /// Gives the state, which a profile stores. Labels run from 0 without gaps, with -1 for "none of these".
    /// `outputs` gives the classifier's outputs for the photo at a place in `labels`.
    func fit(labels: [Int], outputs: (Int) throws -> [String: Tensor]) throws -> [String: Tensor]

    /// `state` is one that `fit` gave, or a stored one that has `stateShapes` and that `accepts` has passed.
    func scorer(for state: [String: Tensor]) -> Scorer

    /// A stored state with other shapes is relearned. Nil is any size.
    func stateShapes(objects: Int, nonePhotos: Int) -> [String: [Int?]]

    /// Whatever else a stored state must satisfy. By default, nothing.
    func accepts(_ state: [String: Tensor]) -> Bool

    /// Several frames' outputs as those of one photo. By default nil, for a head that judges each frame alone.
    func poolFrames(_ frames: [[String: Tensor]]) -> [String: Tensor]?
}

extension Head {
    public func accepts(_ state: [String: Tensor]) -> Bool { true }

    public func poolFrames(_ frames: [[String: Tensor]]) -> [String: Tensor]? { nil }

    /// Whether a state from a file has all that scoring relies on.
    func canScore(from state: [String: Tensor], objects: Int, nonePhotos: Int) -> Bool {
        state.arePlausible(withShapes: stateShapes(objects: objects, nonePhotos: nonePhotos)) && accepts(state)
    }
}

/// The built-in heads divide by these counts.
func hasPhotosOfEachObject(_ state: [String: Tensor]) -> Bool {
    state["counts"]?.values.allSatisfy { $0 >= 1 } == true
}
