/// The judge's part of a manifest. A bundle without one names by its head alone.
extension Manifest {
    var hasJudge: Bool { graphs[Judge.graphName] != nil }

    /// The tensor that the judge is given. Throws unless there is no judge, or it fits the finder and the head.
    func judgeOffers() throws -> [String: [TensorSpec]] {
        guard let judge = graphs[Judge.graphName] else { return [:] }
        guard let rows = try finderPlan()?.blockObjects, adapter != .absent, try headIsWitness() else {
            throw Malformed("its judge needs a finder, an adapter and the focus head.")
        }
        let outputs = ["certainty", "logits"].map { TensorSpec(name: $0, dtype: "float32", shape: [rows]) }
        guard judge.outputs.sorted(by: { $0.name < $1.name }) == outputs else {
            throw Malformed("the outputs of \(judge.path) are not those of a judge.")
        }
        let evidence = TensorSpec(name: "evidence", dtype: "float32", shape: [rows, Judge.Column.allCases.count])
        return [Judge.graphName: [evidence]]
    }

    /// Whether the head gives all that naming by a closer look reads.
    private func headIsWitness() throws -> Bool {
        guard head.kind == GraphHead.name, let program = head.program else { return head.kind == FocusHead.kind.name }
        let (state, scored) = try program.check(in: self)
        let read = [GraphHead.wholeDistance, GraphHead.localDistance, GraphHead.peak, "spread"]
        let hasRows = read.allSatisfy { program.per($0) == .row && scored[$0] == [program.block] }
        let hasBalance = try graph("classifier").outputShapes["balance"] == [1, 1]
        return hasRows && hasBalance && state["spread"] == [program.block] && head.settings["veto"] != nil
    }
}
