/// Compares unit vectors in a space where the differences between one object's photos count for less
/// (docs/specifications/heads.md, step 3).
struct Whitening {
    private static let ridgeFloor = 1e-3

    /// B such that I - BᵀB is proportional to the inverse of the ridged scatter (Woodbury).
    let basis: Matrix
    /// One row for each centre.
    let weights: Matrix

    /// With each object's mean squared residual. `extra` are more centres, such as the photos of "none of these".
    static func fit(_ rows: Matrix, groups: Groups, extra: Matrix, ridge: Double) -> (space: Whitening, scatter: Vector)
    {
        let centres = groups.means(rows)
        let residuals = zip(rows, groups.labels).map { $0.adding(centres[$1], times: -1) }
        let squares = residuals.map { dot($0, $0) }
        let basis = residuals.whiteningBasis(ridge: ridge * squares.sum / Double(rows.count) + ridgeFloor)
        let weights: Matrix = (centres + extra).map(\.unit).map { centre in
            let direction = centre.adding(basis.weighted(by: basis.times(centre)), times: -1)
            return direction.scaled(by: 1 / safeRoot(dot(direction, centre)))
        }
        return (Whitening(basis: basis, weights: weights), groups.means(squares.map { [$0] }).map { $0[0] })
    }

    /// The log distance from each centre.
    func distances(of query: Vector) -> Vector {
        let length = length(of: query)
        return weights.map { logDistance(cosine: dot(query, $0) / length) }
    }

    func distance(of query: Vector, fromRow row: Int) -> Double {
        logDistance(cosine: dot(query, weights[row]) / length(of: query))
    }

    private func length(of query: Vector) -> Double {
        let projected = basis.times(query)
        return safeRoot(dot(query, query) - dot(projected, projected))
    }
}
