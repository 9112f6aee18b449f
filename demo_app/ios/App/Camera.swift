import AVFoundation
import CoreMedia
import CoreVideo
import FewShotMobile
import Foundation
import ImageIO

/// The rear camera as a stream of upright photos. Its changing state belongs to `queue`.
final class Camera: NSObject, AVCaptureVideoDataOutputSampleBufferDelegate, @unchecked Sendable {
    struct Frame: Sendable {
        let photo: Photo
        let time: TimeInterval
    }

    enum Event: Sendable {
        case frame(Frame)
        /// Frames have stopped coming, as during a call. They may start again.
        case frozen
    }

    /// One for every screen, so that one screen's use ends before the next begins.
    static let shared = Camera()
    /// Width over height of a frame, with the phone held upright.
    static let aspect: CGFloat = 3.0 / 4.0
    private static let frozenAfterSeconds = 1.5
    /// More frames than this would only warm the phone.
    private static let framesPerSecond = 10.0

    /// Joining a layer to a session changes the session. So it is joined once, before `queue` has any work.
    let preview: AVCaptureVideoPreviewLayer
    private let session: AVCaptureSession
    private let queue = DispatchQueue(label: "Camera")
    private var listener: (id: UUID, frames: AsyncThrowingStream<Event, Error>.Continuation)?
    private var lastFrame = -TimeInterval.infinity
    private var lastArrival = Date()

    private override init() {
        let session = AVCaptureSession()
        self.session = session
        preview = AVCaptureVideoPreviewLayer(session: session)
        super.init()
    }

    /// The camera runs until the task that reads the stream is cancelled. A slow reader gets the newest frame.
    func events() async -> AsyncThrowingStream<Event, Error> {
        let isAllowed = await AVCaptureDevice.requestAccess(for: .video)
        let id = UUID()
        return AsyncThrowingStream(Event.self, bufferingPolicy: .bufferingNewest(1)) { frames in
            guard isAllowed else { return frames.finish(throwing: CameraStatus.Problem.denied) }
            frames.onTermination = { _ in
                self.queue.async {
                    guard self.listener?.id == id else { return }
                    self.listener = nil
                    self.session.stopRunning()
                }
            }
            self.queue.async {
                guard self.configure() else { return frames.finish(throwing: CameraStatus.Problem.unavailable) }
                self.listener = (id, frames)
                self.session.startRunning()
                self.lastArrival = Date()
                self.watchForFreezing(id)
            }
        }
    }

    /// It goes by the frames, so it finds an interruption, a reset of the media services and a stall alike.
    private func watchForFreezing(_ id: UUID) {
        queue.asyncAfter(deadline: .now() + 0.5) {
            guard let listener = self.listener, listener.id == id else { return }
            if Date().timeIntervalSince(self.lastArrival) > Camera.frozenAfterSeconds {
                listener.frames.yield(.frozen)
                // An interrupted session resumes by itself.
                if !self.session.isRunning, !self.session.isInterrupted { self.session.startRunning() }
            }
            self.watchForFreezing(id)
        }
    }

    private func configure() -> Bool {
        guard session.outputs.isEmpty else { return true }
        let output = AVCaptureVideoDataOutput()
        guard let device = AVCaptureDevice.default(.builtInWideAngleCamera, for: .video, position: .back),
            let input = try? AVCaptureDeviceInput(device: device), session.canAddInput(input),
            session.canAddOutput(output)
        else { return false }
        session.beginConfiguration()
        session.addInput(input)
        session.addOutput(output)
        // The whole sensor, which the 16:9 presets crop. With this preset, frames are of about the screen's size.
        if session.canSetSessionPreset(.photo) { session.sessionPreset = .photo }
        output.automaticallyConfiguresOutputBufferDimensions = false
        output.deliversPreviewSizedOutputBuffers = true
        output.videoSettings = [kCVPixelBufferPixelFormatTypeKey as String: kCVPixelFormatType_32BGRA]
        output.alwaysDiscardsLateVideoFrames = true
        output.setSampleBufferDelegate(self, queue: queue)
        session.commitConfiguration()
        return true
    }

    func captureOutput(
        _ output: AVCaptureOutput, didOutput sampleBuffer: CMSampleBuffer, from connection: AVCaptureConnection
    ) {
        let time = CMTimeGetSeconds(CMSampleBufferGetPresentationTimeStamp(sampleBuffer))
        // The sensor lies on its side in a phone that is held upright.
        guard time - lastFrame >= 0.9 / Camera.framesPerSecond, let pixels = CMSampleBufferGetImageBuffer(sampleBuffer),
            let photo = try? Photo(pixels, orientation: .right)
        else { return }
        (lastFrame, lastArrival) = (time, Date())
        listener?.frames.yield(.frame(Frame(photo: photo, time: time)))
    }
}
