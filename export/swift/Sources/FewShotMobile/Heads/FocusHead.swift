import Foundation

/// The focus head: it finds the object in each photo, pools on it, and compares in a whitened space.
///
/// docs/specifications/heads.md gives the equations under the step numbers used here.
struct FocusHead: WitnessHead {
    /// The classifier graph's outputs for one photo.
    struct Features {
        let whole: Vector
        let local: Matrix
        let saliency: Vector
        let balance: Double

        init(_ outputs: [String: Tensor]) {
            whole = outputs.rows("whole")[0]
            local = outputs.rows("local")
            saliency = outputs.rows("saliency")[0]
            balance = outputs.rows("balance")[0][0]
        }

        func attention(_ logits: Vector) -> Vector { logits.adding(saliency).softmax }

        func pool(_ logits: Vector) -> Vector { local.weighted(by: attention(logits)) }
    }

    /// The terms of step 6. Each has two settings, `match_` and `few_` followed by its name.
    enum Evidence: String, CaseIterable {
        case bias, whole, local, peak, lead, rival, crowd, spread, scarcity, objects
    }

    static var kind: HeadKind {
        let settings = [
            "teach_focus", "ask_focus", "centre", "contrast", "agreement", "whole_ridge", "local_ridge", "unevenness",
            "temperature", "caution", "veto", "box_threshold",
        ]
        let weights = Evidence.allCases.flatMap { ["match_\($0.rawValue)", "few_\($0.rawValue)"] }
        var kind = HeadKind(
            name: "focus", settings: settings + weights, reads: { Layout($0).shapes }, make: { FocusHead($0) })
        kind.canBeFineTuned = true
        return kind
    }

    /// The sizes of the features. The cells form a square grid.
    private struct Layout {
        let whole: Int
        let local: Int
        let side: Int

        init(_ outputs: HeadKind.Shapes) {
            whole = outputs["whole"]?.last ?? 0
            local = outputs["local"]?.last ?? 0
            side = Int(Double(outputs["saliency"]?.last ?? 0).squareRoot().rounded())
        }

        var shapes: HeadKind.Shapes {
            let cells = side * side
            return ["whole": [1, whole], "local": [1, cells, local], "saliency": [1, cells], "balance": [1, 1]]
        }
    }

    let settings: HeadKind.Settings
    /// [L, 2]: x and y of each cell of the grid, row by row.
    let cells: Matrix
    private let sizes: Layout

    private init(_ context: HeadKind.Context) {
        let sizes = Layout(context.outputs)
        let centres: Vector = (0..<sizes.side).map { (Double($0) + 0.5) / Double(sizes.side) }
        self.sizes = sizes
        settings = context.settings
        cells = centres.flatMap { y in centres.map { x in [x, y] } }
    }

    func stateShapes(objects: Int, nonePhotos: Int) -> [String: [Int?]] {
        let all = objects + nonePhotos
        return [
            "counts": [objects], "spread": [objects], "templates": [all, sizes.local],
            "local_weights": [all, sizes.local], "whole_weights": [all, sizes.whole],
            "local_basis": [nil, sizes.local], "whole_basis": [nil, sizes.whole],
        ]
    }

    func accepts(_ state: [String: Tensor]) -> Bool { hasPhotosOfEachObject(state) }
}
