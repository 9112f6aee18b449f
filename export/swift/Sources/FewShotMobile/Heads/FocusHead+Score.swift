import Foundation

extension FocusHead {
    /// A fitted state, laid out for scoring.
    private struct Fitted {
        let counts: Vector
        let spread: Vector
        let templates: Matrix
        let whole: Whitening
        let local: Whitening

        init(_ state: [String: Tensor]) {
            counts = state.rows("counts")[0]
            spread = state.rows("spread")[0]
            templates = state.rows("templates")
            whole = Whitening(basis: state.rows("whole_basis"), weights: state.rows("whole_weights"))
            local = Whitening(basis: state.rows("local_basis"), weights: state.rows("local_weights"))
        }
    }

    /// What one row of the state makes of one photo.
    private struct Comparison {
        /// Of each cell to the row's template.
        let similarity: Vector
        let peak: Double
        let whole: Double
        let local: Double
        let distance: Double
    }

    func scorer(for state: [String: Tensor]) -> Scorer {
        let fitted = Fitted(state)
        return { score(fitted, $0) }
    }

    var veto: Double { settings["veto"] }

    func comparer(for state: [String: Tensor]) -> Comparer {
        let fitted = Fitted(state)
        return { outputs in
            let rows = compare(fitted, with: Features(outputs))
            return HeadEvidence(whole: rows.map(\.whole), local: rows.map(\.local), peak: rows.map(\.peak))
        }
    }

    private func score(_ state: Fitted, _ outputs: [String: Tensor]) -> Answer {
        let rows = compare(state, with: Features(outputs))
        let count = state.counts.count
        let objects = Double(count)
        let distances = rows.prefix(count).map(\.distance)
        let ranked = distances.sorted()
        let total = distances.sum
        let toNone = rows.dropFirst(count).map(\.distance).min()

        let shots = state.counts.sum / objects
        let temperature = settings["temperature"] * shots / (shots + settings["caution"])
        var answer = Answer(scores: distances.scaled(by: -temperature).softmax.map { Float($0) }, match: [])

        // Step 6.
        let terms = Evidence.allCases
        let weights = terms.map { settings["match_\($0.rawValue)"] + settings["few_\($0.rawValue)"] / objects }
        for (object, row) in rows.prefix(count).enumerated() {
            let lead = max(ranked[min(1, count - 1)] - row.distance, 0)
            // Passing over the nearest other object lets two objects share a photo.
            let rival = count < 3 ? distances[count - 1 - object] : ranked[row.distance <= ranked[1] ? 2 : 1]
            let crowd = (total - objects * row.distance) / max(objects - 1, 1)
            let evidence: Vector = terms.map { term in
                switch term {
                case .bias: 1
                case .whole: row.whole
                case .local: row.local
                case .peak: row.peak
                case .lead: lead
                case .rival: rival - row.distance
                case .crowd: crowd
                case .spread: state.spread[object]
                case .scarcity: 1 / state.counts[object]
                case .objects: log(objects)
                }
            }
            let kept = toNone.map { sigmoid(veto * ($0 - row.distance)) } ?? 1
            answer.match.append(Float(sigmoid(dot(weights, evidence)) * kept))
            answer.kept.append(Float(kept))
            answer.boxes += box(row.similarity).map { Float($0) }
        }
        return answer
    }

    /// Steps 4 and 5.
    private func compare(_ state: Fitted, with photo: Features) -> [Comparison] {
        let wholeDistances = state.whole.distances(of: photo.whole)
        return state.templates.enumerated().map { row, template in
            let similarity = photo.local.times(template)
            let attention = photo.attention(similarity.scaled(by: settings["ask_focus"]))
            let pooled = photo.local.weighted(by: attention)
            let (whole, local) = (wholeDistances[row], state.local.distance(of: pooled, fromRow: row))
            let photos = row < state.counts.count ? state.counts[row] : 1
            let mixed = photo.balance * whole + (1 - photo.balance) * local
            return Comparison(
                similarity: similarity, peak: dot(attention, similarity), whole: whole, local: local,
                distance: mixed - settings["unevenness"] * log1p(1 / photos))
        }
    }

    /// Step 7: the box with the mean and variance of the cells that resemble the template.
    private func box(_ similarity: Vector) -> Vector {
        let top = max(similarity.max() ?? 0, 1e-6)
        let threshold = settings["box_threshold"]
        let mass = similarity.map { max($0 / top - threshold, 0).squareRoot() + 1e-6 }
        let shares = mass.scaled(by: 1 / mass.sum)
        let spans = cells.transposed.map { places -> (low: Double, high: Double) in
            let middle = dot(shares, places)
            let variance = max(dot(shares, places.map { $0 * $0 }) - middle * middle, 0)
            let half = (3 * variance + 0.25 / Double(cells.count)).squareRoot()
            return (max(middle - half, 0), min(middle + half, 1))
        }
        return spans.map(\.low) + spans.map { $0.high - $0.low }
    }
}
