/// The trunk and the finder's three graphs, with the sizes and settings that the manifest gives them.
struct FinderGraphs {
    static let cells = "finder_cells"
    static let locate = "finder_locate"
    static let verify = "finder_verify"
    /// Crops are half the trunk's side, so one call takes four.
    static let quarters = 4

    let plan: FinderPlan
    /// For a picture of the trunk's size, which is not levelled again.
    let trunk: (Photo) throws -> [String: Tensor]
    var run: HeadKind.RunGraph

    func cells(of picture: Photo) throws -> [String: Tensor] { try run(FinderGraphs.cells, trunk(picture)) }

    /// Of one picture. `place` is given each box in shares of that picture, whose edges it may pass.
    func heatMap(of cells: [String: Tensor], for blocks: [Block], place: (Corners) -> Corners = { $0 }) throws
        -> HeatMap
    {
        var rows: [[HeatMap.Cell]] = []
        for block in blocks {
            let outputs = try run(FinderGraphs.locate, block.joined(to: cells))
            let (heat, boxes) = (outputs.values("heat"), outputs.values("boxes"))
            let count = heat.count / plan.blockObjects
            rows += (0..<block.objects).map { row in
                HeatMap.cells(heat: heat[row * count..<(row + 1) * count]) { place(Corners(boxes, row: $0)) }
            }
        }
        return HeatMap(rows: rows)
    }

    /// What each quarter of one picture says of the blocks' objects. Boxes are in shares of the quarter.
    func quarters(of cells: [String: Tensor], for blocks: [Block]) throws -> [CloserLook] {
        let answers = try blocks.map { try run(FinderGraphs.verify, $0.joined(to: cells)) }
        return (0..<FinderGraphs.quarters).map { quarter in
            var (odds, boxes): (Vector, [Corners]) = ([], [])
            for (block, outputs) in zip(blocks, answers) {
                let rows = (0..<block.objects).map { quarter * plan.blockObjects + $0 }
                odds += rows.map { Double(outputs.values("odds")[$0]) }
                boxes += rows.map { Corners(outputs.values("boxes"), row: $0) }
            }
            return CloserLook(odds: odds, boxes: boxes)
        }
    }
}

/// What a manifest says of its finder (docs/specifications/formats.md, "The finder").
struct FinderPlan {
    struct Settings: Decodable, Sendable {
        let bias: Double
        let closerLook: Double
        let scan: Double
        let rivalry: Double
        /// At how many turns a closer look sees its crop: 1, which nil means too, or 4.
        let turns: Double?

        enum CodingKeys: String, CodingKey {
            case bias, scan, rivalry, turns
            case closerLook = "closer_look"
        }
    }

    let settings: Settings
    /// Of the trunk's picture.
    let side: Int
    let blockObjects: Int
    let blockViews: Int
    let viewSize: Int
    let portraitSize: Int
}

extension [String: Tensor] {
    /// Those of the named tensor, which are empty if there is none.
    func values(_ name: String) -> [Float] { self[name]?.values ?? [] }
}
