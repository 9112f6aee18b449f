/// What the finder has been taught. Its rows are the objects, and then the photos of "none of these" that take part.
struct FinderState: Sendable {
    static let tensorNames = ["views", "portraits", "counts"]

    /// [all views, view size], row by row of `counts`
    let views: Tensor
    /// [all views / 4, portrait size]. Only naming by a closer look reads them.
    let portraits: Tensor
    /// The number of views of each row.
    let counts: [Int]

    /// As a profile stores them.
    var tensors: [String: Tensor] {
        let numbers = Tensor(shape: [counts.count], values: counts.map { Float($0) })
        return ["views": views, "portraits": portraits, "counts": numbers]
    }

    var portraitsByRow: [Matrix] {
        var rest = Matrix(portraits)[...]
        return counts.map { views in
            let own = Matrix(rest.prefix(views / FinderGraphs.quarters))
            rest = rest.dropFirst(own.count)
            return own
        }
    }

    /// For these rows, in their order.
    func blocks(of rows: [Int], plan: FinderPlan) -> [Block] {
        var starts = [0]
        for (row, count) in counts.enumerated() { starts.append(starts[row] + count * plan.viewSize) }
        return Block.pack(rows.map { views.values[starts[$0]..<starts[$0 + 1]] }, plan: plan)
    }
}

extension FinderState {
    /// Nil unless the tensors are what teaching gives under this plan.
    init?(_ tensors: [String: Tensor], objects: Int, nonePhotos: Int, plan: FinderPlan) {
        guard let views = tensors["views"], let portraits = tensors["portraits"], let numbers = tensors["counts"],
            views.isPlausible, portraits.isPlausible,
            numbers.shape == [objects + min(nonePhotos, ViewMaker.mostPhotos)]
        else { return nil }
        let quarters = FinderGraphs.quarters
        let counts = numbers.values.map { Int(exactly: $0) ?? 0 }
        guard counts.allSatisfy({ (1...plan.blockViews).contains($0) && $0.isMultiple(of: quarters) }) else {
            return nil
        }
        let total = counts.reduce(0, +)
        guard views.shape == [total, plan.viewSize], portraits.shape == [total / quarters, plan.portraitSize] else {
            return nil
        }
        self.init(views: views, portraits: portraits, counts: counts)
    }
}

/// Some objects' views, padded to the fixed numbers that a graph takes.
struct Block {
    /// How many rows of `shares` are in use. The rest are zeros.
    private(set) var objects = 0
    private(set) var views: Tensor
    /// Each row averages one object's views.
    private(set) var shares: Tensor
    private var usedViews = 0

    private init(_ plan: FinderPlan) {
        views = .zeros([plan.blockViews, plan.viewSize])
        shares = .zeros([plan.blockObjects, plan.blockViews])
    }

    /// Each of `objects` holds one object's views, end to end, and no more than fit a block.
    static func pack(_ objects: [ArraySlice<Float>], plan: FinderPlan) -> [Block] {
        var blocks: [Block] = []
        for views in objects {
            let count = views.count / plan.viewSize
            let hasRoom = blocks.last.map { $0.objects < plan.blockObjects && $0.usedViews + count <= plan.blockViews }
            if hasRoom != true { blocks.append(Block(plan)) }
            blocks[blocks.count - 1].add(views, count: count, plan: plan)
        }
        return blocks
    }

    /// The inputs of a graph that compares a picture's cells with these objects.
    func joined(to cells: [String: Tensor]) -> [String: Tensor] {
        cells.merging(["views": views, "shares": shares]) { $1 }
    }

    private mutating func add(_ own: ArraySlice<Float>, count: Int, plan: FinderPlan) {
        let start = usedViews * plan.viewSize
        views.values.replaceSubrange(start..<start + own.count, with: own)
        for view in usedViews..<usedViews + count { shares.values[objects * plan.blockViews + view] = 1 / Float(count) }
        objects += 1
        usedViews += count
    }
}
