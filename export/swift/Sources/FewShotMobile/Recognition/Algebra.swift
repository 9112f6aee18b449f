import Foundation

/// The little linear algebra that the heads need. It is plain Swift, so that every platform runs the tested code.
typealias Vector = [Double]
/// Row by row.
typealias Matrix = [Vector]

private let tiny = 1e-12

/// Of the first `count` values. Four sums do not wait for each other, and pointers keep debug builds usable.
func dot(_ a: UnsafePointer<Double>, _ b: UnsafePointer<Double>, count: Int) -> Double {
    var (first, second, third, fourth) = (0.0, 0.0, 0.0, 0.0)
    var index = 0
    while index &+ 4 <= count {
        first += a[index] * b[index]
        second += a[index &+ 1] * b[index &+ 1]
        third += a[index &+ 2] * b[index &+ 2]
        fourth += a[index &+ 3] * b[index &+ 3]
        index &+= 4
    }
    while index < count {
        first += a[index] * b[index]
        index &+= 1
    }
    return first + second + third + fourth
}

func dot(_ a: Vector, _ b: Vector) -> Double { dot(a, b, count: min(a.count, b.count)) }

func sigmoid(_ odds: Double) -> Double { 0.5 + 0.5 * tanh(odds / 2) }

/// The square root of a squared length, kept above zero so that it can divide.
func safeRoot(_ square: Double) -> Double { max(square, tiny).squareRoot() }

func logDistance(cosine: Double) -> Double { log(max(1 - cosine, 0) + 1e-3) }

extension [String: Tensor] {
    /// The named tensor as a matrix, which is empty if there is none.
    func rows(_ name: String) -> Matrix { self[name].map(Matrix.init) ?? [] }
}

extension [Double] {
    var sum: Double { reduce(0, +) }

    var unit: Vector { scaled(by: 1 / safeRoot(dot(self, self))) }

    var softmax: Vector {
        let top = self.max() ?? 0
        let weights = map { exp($0 - top) }
        return weights.scaled(by: 1 / weights.sum)
    }

    /// The indices, from that of the least value. A tie goes to the lower index.
    var risingOrder: [Int] { indices.sorted { (self[$0], $0) < (self[$1], $1) } }

    var tensor: Tensor { Tensor(shape: [count], values: map { Float($0) }) }

    func scaled(by factor: Double) -> Vector { map { $0 * factor } }

    func adding(_ other: Vector, times factor: Double = 1) -> Vector {
        var result = self
        result.add(other, times: factor)
        return result
    }

    mutating func add(_ other: Vector, times factor: Double = 1) {
        func run(_ target: UnsafeMutablePointer<Double>, _ source: UnsafePointer<Double>, _ count: Int) {
            var index = 0
            while index < count {
                target[index] += factor * source[index]
                index &+= 1
            }
        }
        let count = Swift.min(self.count, other.count)
        run(&self, other, count)
    }
}

extension [[Double]] {
    /// The tensor as rows of its last dimension.
    init(_ tensor: Tensor) {
        let width = Swift.max(1, tensor.shape.last ?? 1)
        self = stride(from: 0, to: tensor.values.count, by: width).map { start in
            tensor.values[start..<start + width].map { Double($0) }
        }
    }

    var tensor: Tensor {
        Tensor(shape: [count, first?.count ?? 0], values: flatMap { row in row.map { Float($0) } })
    }

    var transposed: Matrix { (first ?? []).indices.map { column in map { $0[column] } } }

    var meanRow: Vector { weighted(by: Vector(repeating: 1 / Double(count), count: count)) }

    /// A v
    func times(_ vector: Vector) -> Vector { map { dot($0, vector) } }

    /// Aᵀw: the sum of the rows, each times its weight.
    func weighted(by weights: Vector) -> Vector {
        var total = Vector(repeating: 0, count: first?.count ?? 0)
        for (row, weight) in zip(self, weights) { total.add(row, times: weight) }
        return total
    }

    /// At most as many rows as columns, with the same AᵀA: past that, its square root stands in for the rows.
    var compacted: Matrix { count > (first?.count ?? 0) ? transposed.choleskyOfGram(ridge: 1e-6).transposed : self }

    /// B such that I - BᵀB is `ridge` times the inverse of AᵀA + ridge I (Woodbury).
    func whiteningBasis(ridge: Double) -> Matrix {
        let rows = compacted
        return rows.choleskyOfGram(ridge: ridge).solve(rows)
    }

    /// The lower triangular L with LLᵀ = AAᵀ + ridge I.
    func choleskyOfGram(ridge: Double) -> Matrix {
        var factor: Matrix = []
        for row in indices {
            var line = Vector(repeating: 0, count: count)
            for column in 0..<row {
                let rest = dot(self[row], self[column]) - dot(line, factor[column], count: column)
                line[column] = rest / factor[column][column]
            }
            line[row] = safeRoot(dot(self[row], self[row]) + ridge - dot(line, line, count: row))
            factor.append(line)
        }
        return factor
    }

    /// X with LX = `right`, where this matrix is the lower triangular L.
    func solve(_ right: Matrix) -> Matrix {
        var solution: Matrix = []
        for row in indices {
            var rest = right[row]
            for column in 0..<row { rest.add(solution[column], times: -self[row][column]) }
            solution.append(rest.scaled(by: 1 / self[row][row]))
        }
        return solution
    }
}
