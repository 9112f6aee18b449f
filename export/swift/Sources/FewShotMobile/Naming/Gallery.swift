import Foundation

/// Compares a portrait with the taught ones, where the ways in which one object's portraits differ count for less
/// (docs/specifications/naming.md, "The gallery").
struct Gallery {
    static let tensorNames = ["basis", "weights", "spread", "neighbour"]
    private static let ridge = 0.5
    private static let spreadFloor = 0.02

    /// For each object, the log of how much its portraits differ.
    let spread: Vector
    /// For each object, the log distance of the object that is most like it.
    let neighbour: Vector
    private let space: Whitening
    /// Those of each row of the finder's state.
    private let portraits: [Matrix]

    /// `tensors` are what `fit` gave for this state, or stored ones that `accepts` has passed.
    init(_ tensors: [String: Tensor], finder: FinderState) {
        spread = tensors.rows("spread")[0]
        neighbour = tensors.rows("neighbour")[0]
        space = Whitening(basis: tensors.rows("basis"), weights: tensors.rows("weights"))
        portraits = finder.portraitsByRow
    }

    /// As a profile stores it. The finder's rows after the first `objects` are photos of "none of these".
    static func fit(_ finder: FinderState, objects: Int) throws -> [String: Tensor] {
        let portraits = finder.portraitsByRow
        let means = portraits.map(\.meanRow)
        let labels = (0..<objects).flatMap { repeatElement($0, count: portraits[$0].count) }
        let (space, scatter) = Whitening.fit(
            Array(portraits[..<objects].joined()), groups: Groups(labels: labels), extra: Array(means[objects...]),
            ridge: ridge)
        let likeness = try likenessToNearest(means[..<objects].map(\.unit))
        return [
            "basis": space.basis.tensor, "weights": space.weights.tensor,
            "spread": scatter.map { log($0 + spreadFloor) }.tensor, "neighbour": likeness.map(logDistance).tensor,
        ]
    }

    /// Whether stored tensors have the shapes that `fit` gives for this state.
    static func accepts(_ tensors: [String: Tensor], finder: FinderState, objects: Int) -> Bool {
        let size = finder.portraits.shape[1]
        return tensors.arePlausible(withShapes: [
            "basis": [nil, size], "weights": [finder.counts.count, size], "spread": [objects], "neighbour": [objects],
        ])
    }

    /// Log distances, for each row of the finder's state.
    func compare(_ portrait: Vector) -> (toMean: Vector, toNearest: Vector) {
        (space.distances(of: portrait), portraits.map { logDistance(cosine: $0.times(portrait).max() ?? 0) })
    }

    /// For each centre, its largest cosine with another, and at least 0.
    private static func likenessToNearest(_ centres: Matrix) throws -> Vector {
        var nearest = Vector(repeating: 0, count: centres.count)
        for row in centres.indices {
            try Task.checkCancellation()
            for other in 0..<row {
                let cosine = dot(centres[row], centres[other])
                nearest[row] = max(nearest[row], cosine)
                nearest[other] = max(nearest[other], cosine)
            }
        }
        return nearest
    }
}
