import Foundation

extension FocusHead {
    private static let rounds = 2
    private static let spreadPrior = 0.3
    private static let spreadFloor = 0.05

    func fit(labels: [Int], outputs: (Int) throws -> [String: Tensor]) throws -> [String: Tensor] {
        // Only one photo at a time is widened to `Features`, which takes twice the memory.
        func eachPhoto<Value>(_ photos: [Int], _ body: (Int, Features) -> Value) throws -> [Value] {
            try photos.enumerated().map { place, photo in
                try Task.checkCancellation()
                return body(place, Features(try outputs(photo)))
            }
        }
        let taught = labels.indices.filter { labels[$0] >= 0 }
        let groups = Groups(labels: taught.map { labels[$0] })
        let objects = Double(groups.counts.count)

        // Step 1.
        let prior = cells.map { cell in -settings["centre"] * cell.map { ($0 - 0.5) * ($0 - 0.5) }.sum }
        let first = try eachPhoto(taught) { (whole: $1.whole.unit, pooled: $1.pool(prior), mean: $1.local.meanRow) }
        let unlabelled = labels.indices.filter { labels[$0] < 0 }
        let others = try eachPhoto(unlabelled) { (whole: $1.whole, pooled: $1.pool(prior)) }
        let backdrop = first.map(\.mean).meanRow.scaled(by: settings["contrast"] * objects / (objects + 1))

        // Step 2: each photo attends to what its object's other photos show and the task at large does not.
        var pooled = first.map(\.pooled)
        for _ in 0..<Self.rounds {
            let (before, means) = (pooled, groups.means(pooled))
            pooled = try eachPhoto(taught) { place, photo in
                let label = groups.labels[place]
                let peers = groups.counts[label] - 1
                let rest = means[label].scaled(by: peers + 1).adding(before[place], times: -1)
                let key = rest.scaled(by: 1 / max(peers, 1)).adding(backdrop, times: -1).unit
                let sharpness = peers == 0 ? 0 : settings["teach_focus"] * peers / (peers + settings["agreement"])
                return photo.pool(prior.adding(photo.local.times(key), times: sharpness))
            }
        }
        let templates = (groups.means(pooled) + others.map(\.pooled)).map { $0.adding(backdrop, times: -1).unit }

        // Step 3.
        let whole = Whitening.fit(
            first.map(\.whole), groups: groups, extra: others.map(\.whole), ridge: settings["whole_ridge"])
        let local = Whitening.fit(
            pooled.map(\.unit), groups: groups, extra: others.map(\.pooled), ridge: settings["local_ridge"])
        let spread = zip(local.scatter, groups.counts).map { log($0 + Self.spreadPrior / $1 + Self.spreadFloor) }

        return [
            "counts": groups.counts.tensor, "spread": spread.tensor, "templates": templates.tensor,
            "whole_basis": whole.space.basis.tensor, "whole_weights": whole.space.weights.tensor,
            "local_basis": local.space.basis.tensor, "local_weights": local.space.weights.tensor,
        ]
    }
}
