/// The graph that weighs all that is known of one place (docs/specifications/naming.md, "The judge").
struct Judge {
    /// Of the evidence, in order. The specification defines each.
    enum Column: String, CaseIterable {
        case present, whole, local, peak, portrait, nearest, odds, heat
        case bestHeat = "best_heat"
        case photos, spread
        case portraitSpread = "portrait_spread"
        case neighbour, objects, balance, area
    }

    static let graphName = "judge"

    /// The most objects that one call weighs.
    let rows: Int
    private let run: HeadKind.RunGraph

    init(_ graphs: FinderGraphs) {
        rows = graphs.plan.blockObjects
        run = graphs.run
    }

    /// Gives a number of each kind for each row of `evidence`, which has no more than `rows`.
    func weigh(_ evidence: Matrix) throws -> (logits: [Float], certainty: [Float]) {
        let padding = Matrix(
            repeating: Vector(repeating: 0, count: Column.allCases.count), count: rows - evidence.count)
        let input = (evidence + padding).tensor
        // The graph's clamps could hide an overflow.
        guard input.isFinite else {
            throw FewShotError(
                .graphFailed,
                "The judge's evidence has numbers that are not finite. Try other compute units, or export in float32.")
        }
        let outputs = try run(Judge.graphName, ["evidence": input])
        func used(_ name: String) -> [Float] { Array(outputs.values(name).prefix(evidence.count)) }
        return (used("logits"), used("certainty"))
    }
}
