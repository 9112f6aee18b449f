import SwiftUI

/// Outlines things on a picture of the same size as itself. A doubtful one is dashed.
@MainActor
struct Boxes: View {
    let boxed: [Seen]

    var body: some View {
        GeometryReader { space in
            ForEach(Array(boxed.enumerated()), id: \.offset) { each in
                if let box = each.element.box {
                    outline(each.element)
                        .frame(width: box.width * space.size.width, height: box.height * space.size.height)
                        .position(x: box.midX * space.size.width, y: box.midY * space.size.height)
                }
            }
        }
        .accessibilityHidden(true)
    }

    private func outline(_ seen: Seen) -> some View {
        RoundedRectangle(cornerRadius: 8)
            .stroke(Color.yellow, style: StrokeStyle(lineWidth: 4, dash: seen.isSure ? [] : [8, 6]))
            .shadow(color: Color.black, radius: 2)
            .overlay(alignment: .topLeading) {
                Text(seen.text())
                    .font(.caption.bold())
                    .lineLimit(1)
                    .padding(2)
                    .foregroundStyle(Color.black)
                    .background(Color.yellow)
            }
    }
}
