/// The finder's part of a manifest. A bundle without one can name, but cannot find.
extension Manifest {
    private static let largestFinderSetting = 1e3

    var finderGraphs: [String] { finder == nil ? [] : [FinderGraphs.cells, FinderGraphs.locate, FinderGraphs.verify] }

    /// Nil if there is no finder. Throws unless it is whole, and its outputs fit each other.
    func finderPlan() throws -> FinderPlan? {
        guard let settings = finder?.settings else { return nil }
        let numbers = [settings.bias, settings.closerLook, settings.scan, settings.rivalry]
        guard numbers.allSatisfy({ abs($0) < Manifest.largestFinderSetting }) else {
            throw Malformed("a setting of its finder is out of range.")
        }
        guard [nil, 1, 4].contains(settings.turns) else { throw Malformed("its finder's turns must be 1 or 4.") }
        guard photo.size.isMultiple(of: 2) else { throw Malformed("its finder needs an even photo size.") }

        let (cells, locate) = (try graph(FinderGraphs.cells), try graph(FinderGraphs.locate))
        let (block, quarters) = (locate.shape(of: "shares"), FinderGraphs.quarters)
        guard block.count == 2, block[1] >= quarters, let viewSize = cells.outputShapes["subject_view"]?.last,
            let portraitSize = cells.outputShapes["portrait"]?.last, let places = locate.outputShapes["heat"]?.last,
            Set(locate.inputs.map(\.name)).isSuperset(of: ["views", "shares"])
        else { throw Malformed("its finder's graphs do not fit each other.") }
        let objects = block[0]
        try cells.checkGives(
            [
                "subject": [1, 4], "subject_view": [1, viewSize], "quarters": [quarters, viewSize],
                "portrait": [1, portraitSize],
            ], to: "finder")
        try locate.checkGives(["heat": [objects, places], "boxes": [objects, places, 4]], to: "finder")
        try graph(FinderGraphs.verify)
            .checkGives(["odds": [quarters, objects], "boxes": [quarters, objects, 4]], to: "finder")
        return FinderPlan(
            settings: settings, side: photo.size, blockObjects: objects, blockViews: block[1], viewSize: viewSize,
            portraitSize: portraitSize)
    }

    /// The tensors that each of the finder's graphs is given.
    func finderOffers() throws -> [String: [TensorSpec]] {
        guard let plan = try finderPlan() else { return [:] }
        let block = [
            TensorSpec(name: "views", dtype: "float32", shape: [plan.blockViews, plan.viewSize]),
            TensorSpec(name: "shares", dtype: "float32", shape: [plan.blockObjects, plan.blockViews]),
        ]
        let offered = try graph(FinderGraphs.cells).outputs + block
        return [
            FinderGraphs.cells: try graph("trunk").outputs, FinderGraphs.locate: offered, FinderGraphs.verify: offered,
        ]
    }
}
